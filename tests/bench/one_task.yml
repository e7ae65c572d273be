---
# The least that Ansible can do with a cluster: the yardstick for a run that changes nothing.
- name: Read one object
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Read the DNS Service
      kubernetes.core.k8s_info:
        kind: Service
        name: kube-dns
        namespace: kube-system
      register: service
      failed_when: service.resources | default([]) | length != 1
