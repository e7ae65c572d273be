---
- name: Send real queries from every node
  clusterdns.coredns._node_probe:
    request: "{{ __cluster_dns.run.probe_request }}"
    expected_node: "{{ __cluster_dns.run.probe_hosts[inventory_hostname] }}"
  when: inventory_hostname in __cluster_dns.run.probe_hosts
  register: __cluster_dns_probe
