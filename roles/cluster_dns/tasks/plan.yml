---
- name: Read the settings and the servers
  clusterdns.coredns._survey:
    servers: "{{ __cluster_dns_selection.servers }}"
  when: inventory_hostname in __cluster_dns_selection.members
  become: true
  no_log: true # It reads the admin kubeconfig. Its errors come back as data, and the plan reports them.
  register: __cluster_dns_survey

- name: Plan
  ansible.builtin.import_tasks: step.yml
  vars:
    __cluster_dns_step: plan
    __cluster_dns_title: Plan
