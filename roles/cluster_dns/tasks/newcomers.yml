---
- name: Read the servers again, and those that are not installed yet where their peers keep their files
  clusterdns.coredns._survey:
    servers: "{{ __cluster_dns_cluster.selection.servers }}"
    peer: "{{ __cluster_dns_cluster.selection.peers[inventory_hostname] | default({}) }}"
  become: true
  no_log: true # It reads the admin kubeconfig and the cluster's token.
  register: __cluster_dns_survey

- name: Go on
  ansible.builtin.import_tasks: plan.yml
