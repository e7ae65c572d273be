---
# The phases and their order are a table in plugins/module_utils/_workflow. Each says which task file comes next.
- name: "{{ __cluster_dns.title }}"
  clusterdns.coredns._advance:
    selection: "{{ __cluster_dns_cluster.selection }}"
  run_once: true
  delegate_to: localhost
  register: __cluster_dns
  vars:
    ansible_connection: local
    ansible_host: localhost

# One of step, probe, files, again, findings and idle. Once the run has ended, one host is enough.
- name: Go on
  ansible.builtin.include_tasks: "{{ __cluster_dns.next | default('idle') }}.yml"
  run_once: "{{ __cluster_dns.ending is defined }}"
