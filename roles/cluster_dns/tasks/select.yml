---
# The play's first host runs this, and may be none of ours. So it never fails, and uses nothing of that host's.
# A name is templated in Ansible's main process. Its filter loads there once, and not again in each host's worker.
- name: Find the cluster's hosts among the play's {{ ansible_play_hosts_all | length }}
  clusterdns.coredns._select_hosts:
    purpose: "{{ __cluster_dns_purpose | default('render') }}"
  run_once: true
  delegate_to: localhost
  register: __cluster_dns_inventory
  vars:
    ansible_connection: local
    ansible_host: localhost
