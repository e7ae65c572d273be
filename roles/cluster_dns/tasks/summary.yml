---
- name: Set cluster_dns_result
  ansible.builtin.set_fact:
    cluster_dns_result: "{{ __cluster_dns.result }}"
  run_once: true

- name: Summary
  ansible.builtin.debug:
    msg: "{{ __cluster_dns.result.summary }}"
  run_once: true
