# Twenty tasks that each ask the cluster through a lookup. No module runs.
- hosts: localhost
  gather_facts: false
  tasks:
    - set_fact: {found1: "{{ lookup('kubernetes.core.k8s', kind='Namespace', resource_name='default').status.phase }}"}
    - set_fact: {found2: "{{ lookup('kubernetes.core.k8s', kind='Namespace', resource_name='default').metadata.name }}"}
    - set_fact: {found3: "{{ lookup('kubernetes.core.k8s', kind='Namespace', resource_name='default').kind }}"}
    - set_fact: {found4: "{{ lookup('kubernetes.core.k8s', kind='Namespace', resource_name='default').apiVersion }}"}
    - set_fact: {found5: "{{ lookup('kubernetes.core.k8s', kind='Namespace', resource_name='default').spec.finalizers }}"}
    - set_fact: {found6: "{{ lookup('kubernetes.core.k8s', kind='Namespace', resource_name='kube-system').status.phase }}"}
    - set_fact: {found7: "{{ lookup('kubernetes.core.k8s', kind='Namespace', resource_name='kube-system').metadata.name }}"}
    - set_fact: {found8: "{{ lookup('kubernetes.core.k8s', kind='Namespace', resource_name='kube-system').kind }}"}
    - set_fact: {found9: "{{ lookup('kubernetes.core.k8s', kind='Namespace', resource_name='kube-system').apiVersion }}"}
    - set_fact: {found10: "{{ lookup('kubernetes.core.k8s', kind='Namespace', resource_name='kube-system').spec.finalizers }}"}
    - set_fact: {found11: "{{ lookup('kubernetes.core.k8s', kind='Namespace', resource_name='kube-public').status.phase }}"}
    - set_fact: {found12: "{{ lookup('kubernetes.core.k8s', kind='Namespace', resource_name='kube-public').metadata.name }}"}
    - set_fact: {found13: "{{ lookup('kubernetes.core.k8s', kind='Namespace', resource_name='kube-public').kind }}"}
    - set_fact: {found14: "{{ lookup('kubernetes.core.k8s', kind='Namespace', resource_name='kube-public').apiVersion }}"}
    - set_fact: {found15: "{{ lookup('kubernetes.core.k8s', kind='Namespace', resource_name='kube-public').spec.finalizers }}"}
    - set_fact: {found16: "{{ lookup('kubernetes.core.k8s', kind='Namespace', resource_name='kube-node-lease').status.phase }}"}
    - set_fact: {found17: "{{ lookup('kubernetes.core.k8s', kind='Namespace', resource_name='kube-node-lease').metadata.name }}"}
    - set_fact: {found18: "{{ lookup('kubernetes.core.k8s', kind='Namespace', resource_name='kube-node-lease').kind }}"}
    - set_fact: {found19: "{{ lookup('kubernetes.core.k8s', kind='Namespace', resource_name='kube-node-lease').apiVersion }}"}
    - set_fact: {found20: "{{ lookup('kubernetes.core.k8s', kind='Namespace', resource_name='kube-node-lease').spec.finalizers }}"}
    - debug:
        msg: {found: "{{ query('vars', *query('varnames', '^found') | sort) }}"}
