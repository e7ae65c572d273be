---
- name: Publish the findings
  ansible.builtin.set_stats:
    data:
      cluster_dns_audit: "{{ __cluster_dns.report }}"
    aggregate: false
  run_once: true

- name: Verdict
  ansible.builtin.debug:
    msg: "{{ __cluster_dns.result.summary | first }}"
  failed_when: not __cluster_dns.report.passed
  run_once: true
