---
- name: Summary
  clusterdns.coredns._report:
    run: "{{ __cluster_dns.run }}"
  run_once: true
