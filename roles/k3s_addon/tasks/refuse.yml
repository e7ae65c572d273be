---
# A server applies its manifests to the whole cluster. So the files of a new one can undo the settings of a running one.
- name: Refuse a cluster on which k3s has started
  ansible.builtin.assert:
    that: not __k3s_addon_plan.has_started and __k3s_addon_started == []
    fail_msg: >-
      k3s runs or has run on {{ __k3s_addon_started | join(', ') or inventory_hostname }}, so a change to the files of
      {{ inventory_hostname }} could take DNS down. Use clusterdns.coredns.cluster_dns instead, or its playbooks
      site.yml and restore.yml. It also prepares a server that is to join.
    quiet: true

- name: Refuse a host that is not one of the servers
  ansible.builtin.assert:
    that: inventory_hostname in __k3s_addon_cluster
    fail_msg: >-
      {{ inventory_hostname }} is not among the cluster's servers ({{ __k3s_addon_cluster | join(', ') }}). Run this
      role on servers only, or name them in cluster_dns_server_hosts.
    quiet: true

- name: Refuse a part of the servers
  ansible.builtin.assert:
    that: __k3s_addon_unread == []
    fail_msg: >-
      This role has not read {{ __k3s_addon_unread | join(', ') }}, where k3s may be running. Run it on all servers
      together, without --limit, serial or the free strategy. If they belong to another cluster, name this one's servers
      in cluster_dns_server_hosts. To add a server to a running cluster, use clusterdns.coredns.cluster_dns instead.
    quiet: true

- name: Refuse servers that all join another one
  ansible.builtin.assert:
    that: __k3s_addon_plans | rejectattr('joins') | length > 0
    fail_msg: >-
      k3s on {{ inventory_hostname }} is set up to join a server that is not in this play, and may be running. List all
      servers in the inventory, and use clusterdns.coredns.cluster_dns instead.
    quiet: true

- name: Refuse servers whose variables differ
  ansible.builtin.assert:
    that: __k3s_addon_differing == []
    fail_msg: >-
      The variables give {{ __k3s_addon_differing | join(', ') }} other files than {{ inventory_hostname }}. A cluster
      has one DNS: set the states and the cluster_dns_ variables once, for all its servers.
    quiet: true

- name: Refuse a directory that cannot take the files
  ansible.builtin.assert:
    that: __k3s_addon_plan.write_obstacle == ''
    fail_msg: "{{ inventory_hostname }} cannot take its files: {{ __k3s_addon_plan.write_obstacle }}."
    quiet: true

# With the wrong address or domain, the cluster would start without DNS.
- name: Compare the manifest with the network that k3s is set up for
  when: __k3s_addon_plan.steps.write
  vars:
    __k3s_addon_addresses: "{{ __k3s_addon_plan.wanted.addresses | join(',') }}"
    __k3s_addon_cluster_dns: "{{ __k3s_addon_plan.flags['cluster-dns'] | join(',') }}"
    __k3s_addon_service_cidr: "{{ __k3s_addon_plan.flags['service-cidr'] | join(',') }}"
    __k3s_addon_domain: "{{ __k3s_addon_plan.flags['cluster-domain'] | last | default('') }}"
  block:
    - name: Refuse another DNS address
      ansible.builtin.assert:
        that: __k3s_addon_cluster_dns.split(',') is subset(__k3s_addon_plan.wanted.addresses)
        fail_msg: >-
          k3s has the cluster-dns {{ __k3s_addon_cluster_dns }}, but the manifest would have
          {{ __k3s_addon_addresses }}. Set cluster_dns_render_addresses.
        quiet: true
      when: __k3s_addon_cluster_dns != ''

    - name: Refuse the default address for another Service range
      ansible.builtin.assert:
        that: __k3s_addon_service_cidr is match('10.43.0.0/[0-9]+$')
        fail_msg: >-
          k3s has the service-cidr {{ __k3s_addon_service_cidr }}, but the manifest would have
          {{ __k3s_addon_addresses }}. Set cluster_dns_render_addresses to the tenth address of each range.
        quiet: true
      when:
        - __k3s_addon_cluster_dns == ''
        - __k3s_addon_service_cidr != ''
        - __k3s_addon_addresses == '10.43.0.10'

    - name: Refuse another domain
      ansible.builtin.assert:
        that: __k3s_addon_domain.lower().rstrip('.') == __k3s_addon_plan.wanted.domain
        fail_msg: >-
          k3s has the cluster-domain {{ __k3s_addon_domain }}, but the manifest would have
          {{ __k3s_addon_plan.wanted.domain }}. Set cluster_dns_render_domain.
        quiet: true
      when: __k3s_addon_domain != ''
