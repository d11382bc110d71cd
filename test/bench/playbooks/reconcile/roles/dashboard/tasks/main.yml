- name: Read the cluster's version
  ansible.builtin.set_fact:
    cluster_version: "{{ lookup('kubernetes.core.k8s', cluster_info='version').kubernetes.gitVersion }}"

- name: Read the cluster's API groups
  ansible.builtin.set_fact:
    api_groups: "{{ lookup('kubernetes.core.k8s', cluster_info='api_groups') }}"

- name: Merge the settings
  ansible.builtin.set_fact:
    settings: "{{ dashboard_defaults | combine(dashboard_spec, recursive=true) }}"
    is_openshift: "{{ 'route.openshift.io' in api_groups }}"

- name: Read the operator's namespace
  kubernetes.core.k8s_info: {kind: Namespace, name: default}
  register: own_namespace

- name: Find the system namespaces
  ansible.builtin.set_fact:
    system_namespaces: "{{ query('kubernetes.core.k8s', kind='Namespace') | map(attribute='metadata.name') | select('match', 'kube-') | sort }}"

- name: Create the namespace
  kubernetes.core.k8s: {kind: Namespace, name: "{{ dashboard_namespace }}"}

- name: Find the current configuration
  ansible.builtin.set_fact:
    current_config: "{{ query('kubernetes.core.k8s', kind='ConfigMap', namespace=dashboard_namespace, resource_name='dashboard') }}"

- name: Find the signing key
  ansible.builtin.set_fact:
    current_key: "{{ query('kubernetes.core.k8s', kind='Secret', namespace=dashboard_namespace, resource_name='signing-key') }}"

- name: Create the signing key
  kubernetes.core.k8s:
    definition:
      apiVersion: v1
      kind: Secret
      metadata: {name: signing-key, namespace: "{{ dashboard_namespace }}", labels: "{{ dashboard_labels }}"}
      stringData: {key: not-a-real-key}
  when: current_key | length == 0

- name: Hash the configuration
  ansible.builtin.set_fact:
    config_hash: "{{ settings | to_json(sort_keys=true) | hash('sha256') }}"

- name: Apply the objects
  ansible.builtin.include_tasks: apply.yml
  loop: [serviceaccount, role, rolebinding, configmap, service, deployment]
  loop_control: {loop_var: object}

- name: Create the route
  kubernetes.core.k8s: {template: route.yml.j2}
  when: is_openshift | bool

- name: Find an ingress that is no longer wanted
  ansible.builtin.set_fact:
    ingresses: "{{ query('kubernetes.core.k8s', api_version='networking.k8s.io/v1', kind='Ingress', namespace=dashboard_namespace) }}"

- name: Remove the autoscaler
  kubernetes.core.k8s:
    {api_version: autoscaling/v2, kind: HorizontalPodAutoscaler, namespace: "{{ dashboard_namespace }}", name: dashboard, state: absent}

- name: Find the roles
  ansible.builtin.set_fact:
    role_count: "{{ query('kubernetes.core.k8s', api_version='rbac.authorization.k8s.io/v1', kind='Role', namespace=dashboard_namespace) | length }}"

- name: Find the service's port
  ansible.builtin.set_fact:
    port: "{{ lookup('kubernetes.core.k8s', kind='Service', namespace=dashboard_namespace, resource_name='dashboard').spec.ports[0].port }}"

- name: Find the pods
  ansible.builtin.set_fact:
    pods: "{{ query('kubernetes.core.k8s', kind='Pod', namespace=dashboard_namespace, label_selector='app.kubernetes.io/name=dashboard') }}"

- name: Read the deployment
  kubernetes.core.k8s_info: {api_version: apps/v1, kind: Deployment, namespace: "{{ dashboard_namespace }}", name: dashboard}
  register: deployment

- name: Read the applied configuration
  ansible.builtin.set_fact:
    applied: "{{ lookup('kubernetes.core.k8s', kind='ConfigMap', namespace=dashboard_namespace, resource_name='dashboard').data['config.yaml'] | from_yaml }}"

- name: Record the status
  kubernetes.core.k8s:
    definition:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: dashboard-status, namespace: "{{ dashboard_namespace }}"}
      data: {phase: reconciled, hash: "{{ config_hash }}"}

- name: Read the status
  kubernetes.core.k8s_info: {kind: ConfigMap, namespace: "{{ dashboard_namespace }}", name: dashboard-status}
  register: status

- name: Outcome
  ansible.builtin.debug:
    msg:
      cluster: "{{ [cluster_version, own_namespace.resources[0].status.phase, system_namespaces] }}"
      found: "{{ [current_config, ingresses, pods, role_count, port] }}"
      applied: "{{ applied }}"
      replicas: "{{ deployment.resources[0].spec.replicas }}"
      status: "{{ status.resources[0].data }}"
