---
- name: Publish the findings
  ansible.builtin.set_stats:
    data:
      cluster_dns_audit: "{{ __cluster_dns.ending.report }}"
    aggregate: false
  run_once: true
