---
- name: Set up my cluster
  hosts: k3s_cluster
  become: true
  vars:
    cluster_dns_ip: 10.43.0.10 # The user's own, and none of the role's business.
  roles:
    - role: clusterdns.coredns.cluster_dns
      cluster_dns_k3s_disable_method: config
      cluster_dns_replicas: "3"
      cluster_dns_static_hosts: {} # An earlier scenario may have set one.
      cluster_dns_resources:
        limits:
          memory: 512Mi
  tasks:
    - name: Ask for the API's address from every node
      clusterdns.coredns.dns_probe:
        servers: ["{{ cluster_dns_ip }}"]
        expect: [10.43.0.1]
