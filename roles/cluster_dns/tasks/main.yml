---
- name: Manage cluster DNS
  vars:
    __cluster_dns_restoring: false
  block:
    - name: Observe and plan
      ansible.builtin.import_tasks: observe.yml

    - name: Act and report
      ansible.builtin.import_tasks: act.yml
