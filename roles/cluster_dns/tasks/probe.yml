---
- name: Send real queries from the nodes
  clusterdns.coredns._node_probe:
    request: "{{ __cluster_dns.probe.request }}"
    # Not a condition on the task, which would print a line for each host that it skips.
    chosen: "{{ __cluster_dns.probe.chosen }}"
  register: __cluster_dns_probe

- name: Hand in the results
  ansible.builtin.import_tasks: step.yml
