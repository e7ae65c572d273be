---
- name: Summary
  ansible.builtin.debug:
    msg: "{{ __cluster_dns.result.summary }}"
  run_once: true
