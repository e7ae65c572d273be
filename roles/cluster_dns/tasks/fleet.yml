---
- name: Note the clusters, and forget the credentials
  ansible.builtin.set_fact:
    __cluster_dns_fleet: "{{ __cluster_dns_cluster.fleet }}"
    __cluster_dns: {}
    __cluster_dns_cluster: {}
    __cluster_dns_survey: {}
  run_once: true # For all hosts.
  delegate_to: localhost
  vars:
    ansible_connection: local
    ansible_host: localhost

# Ansible runs the includes one after the other, each with the hosts that share its item, in the order of their answers.
- name: Let the hosts answer in the inventory's order
  throttle: 1
  block:
    - name: Take the clusters in turn
      ansible.builtin.include_tasks:
        file: cluster.yml
        apply:
          throttle: 0
      loop: ["{{ __cluster_dns_fleet.numbers[inventory_hostname] | default(none) }}"]
      loop_control:
        loop_var: __cluster_dns_number
      when: inventory_hostname in __cluster_dns_fleet.numbers

- name: All clusters
  clusterdns.coredns._end_fleet:
    purpose: "{{ __cluster_dns_purpose }}"
    clusters: "{{ __cluster_dns_fleet.clusters }}"
    notes: "{{ __cluster_dns_fleet.notes }}"
  run_once: true
  delegate_to: localhost
  register: __cluster_dns
  vars:
    ansible_connection: local
    ansible_host: localhost

- name: Publish the findings, if there are any
  ansible.builtin.include_tasks: "{{ __cluster_dns.next | default('idle') }}.yml"
  run_once: true
