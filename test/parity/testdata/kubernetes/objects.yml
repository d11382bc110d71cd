- module_defaults:
    group/kubernetes.core.k8s: {kubeconfig: "{{ playbook_dir }}/admin"}
  vars:
    volatile: [uid, resourceVersion, creationTimestamp, time]
    where: {name: "{{ object }}", namespace: default}
  diff: true
  block:
    - name: create in check mode
      kubernetes.core.k8s: {definition: {apiVersion: v1, kind: ConfigMap, metadata: "{{ where }}"}}
      check_mode: true
    - name: create
      kubernetes.core.k8s:
        definition:
          - {apiVersion: v1, kind: ConfigMap, metadata: "{{ where }}", data: {a: é}}
          - {apiVersion: v1, kind: Secret, metadata: "{{ where }}", stringData: {b: c}}
    - name: k8s_json_patch
      kubernetes.core.k8s_json_patch:
        kubeconfig: "{{ playbook_dir }}/admin" # Older releases leave it out of the group.
        kind: ConfigMap
        name: "{{ object }}"
        namespace: default
        patch: [{op: add, path: /data/d, value: e}]
      diff: false
    - name: "fails: read as another user"
      kubernetes.core.k8s: {kind: Secret, name: "{{ object }}", namespace: default, kubeconfig: "{{ playbook_dir }}/guest"}
      vars: {volatile: [msg, exception, details]} # They quote the response's date and audit id.
    - name: k8s_info
      kubernetes.core.k8s_info: {kind: ConfigMap, name: "{{ object }}", namespace: default}
      vars: {volatile: [uid, resourceVersion, creationTimestamp, managedFields]}
    - name: delete
      kubernetes.core.k8s: {kind: "{{ item }}", name: "{{ object }}", namespace: default, state: absent}
      loop: [ConfigMap, Secret]
