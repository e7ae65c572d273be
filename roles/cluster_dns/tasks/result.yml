---
- name: Result
  clusterdns.coredns._result:
  run_once: true
  delegate_to: localhost
  register: __cluster_dns # A later use of the role in this play must not find this ending.
  vars:
    ansible_connection: local
    ansible_host: localhost
