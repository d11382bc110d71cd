- hosts: localhost
  gather_facts: false
  ignore_errors: true
  vars:
    where: {name: "{{ object }}", namespace: default}
    review: {apiVersion: authentication.k8s.io/v1, kind: SelfSubjectReview, metadata: {generateName: who}}
  tasks:
    - environment: {K8S_AUTH_KUBECONFIG: "{{ playbook_dir }}/carol"}
      block:
        - name: create
          kubernetes.core.k8s:
            definition:
              - {apiVersion: v1, kind: ConfigMap, metadata: "{{ where }}", data: {a: é}}
              - {apiVersion: v1, kind: Secret, metadata: "{{ where }}", stringData: {a: b}}
        - name: patch
          kubernetes.core.k8s:
            state: patched
            definition:
              - {apiVersion: v1, kind: ConfigMap, metadata: "{{ where }}", data: {c: d}}
              - {apiVersion: v1, kind: Secret, metadata: "{{ where }}", stringData: {c: d}}
        - name: read
          kubernetes.core.k8s_info: {kind: "{{ item }}", name: "{{ object }}", namespace: default}
          loop: [ConfigMap, Secret]
          register: read
          failed_when: read.resources[0].data | list != ["a", "c"]
        - name: delete
          kubernetes.core.k8s:
            state: absent
            definition:
              - {apiVersion: v1, kind: ConfigMap, metadata: "{{ where }}"}
              - {apiVersion: v1, kind: Secret, metadata: "{{ where }}"}
          register: deleted
          failed_when: deleted is not changed

    - name: a token after a certificate, as bob
      kubernetes.core.k8s: {definition: "{{ review }}", host: "{{ a.URL }}", api_key: "{{ a.Tokens.bob }}", ca_cert: "{{ a.CAFile }}"}
    - name: without verification, as alice
      kubernetes.core.k8s: {definition: "{{ review }}", kubeconfig: "{{ playbook_dir }}/alice"}
    - name: a task fails to verify the other cluster
      kubernetes.core.k8s: {definition: "{{ review }}", host: "{{ b.URL }}", api_key: "{{ b.Tokens.bob }}"}
    - name: the other cluster, as bob
      kubernetes.core.k8s: {definition: "{{ review }}", host: "{{ b.URL }}", api_key: "{{ b.Tokens.bob }}", ca_cert: "{{ b.CAFile }}"}

    - name: wait for the restart
      shell: echo $$ >>waiting; flock -s restarted true
    - name: inline certificates on a new connection, as carol
      kubernetes.core.k8s: {definition: "{{ review }}", kubeconfig: "{{ playbook_dir }}/carol"}
    - name: rewrite the kubeconfig
      shell: cat bob >alice
    - name: the rewritten kubeconfig, as bob
      kubernetes.core.k8s: {definition: "{{ review }}", kubeconfig: "{{ playbook_dir }}/alice"}

# Neither cluster knows the other's users, and the hosts swap clusters.
- hosts: all
  gather_facts: false
  vars:
    review: {apiVersion: authentication.k8s.io/v1, kind: SelfSubjectReview, metadata: {generateName: who}}
  tasks:
    - name: each host reaches its own cluster
      kubernetes.core.k8s: {definition: "{{ review }}", kubeconfig: "{{ playbook_dir }}/{{ item }}"}
      loop: "{{ ['carol', 'bob'] if inventory_hostname == 'h1' else ['bob', 'carol'] }}"
      register: who
      failed_when: who.result.status.userInfo.username != item

- hosts: localhost
  gather_facts: false
  ignore_errors: true
  tasks:
    - name: wait for the stop
      shell: echo $$ >>waiting; flock -s stopped true
    - name: a task fails with the server stopped
      kubernetes.core.k8s_info: {kind: ConfigMap, namespace: default, kubeconfig: "{{ playbook_dir }}/carol"}
