---
# One of report, preview, change, restart and examine. ansible-core 2.18 reads this path once without variables.
- name: Take the planned course
  ansible.builtin.include_tasks: "{{ __cluster_dns.run.course | default('report') }}.yml"
  when: inventory_hostname in __cluster_dns.run.hosts
