---
- name: Give cluster DNS back
  vars:
    __cluster_dns_restoring: true
  block:
    - name: Observe and plan
      ansible.builtin.import_tasks: observe.yml

    - name: Restart the servers that need it
      ansible.builtin.include_tasks: restart.yml
      when: __cluster_dns.run.course == "restart"

    - name: Act and report
      ansible.builtin.import_tasks: act.yml
