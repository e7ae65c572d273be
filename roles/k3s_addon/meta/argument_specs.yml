---
argument_specs:
  main:
    short_description: Turn k3s's built-in CoreDNS off before k3s first starts
    description:
      - Alone, it leaves the cluster without DNS. Add C(clusterdns.coredns.k3s_manifest), or bring your own.
      - Once k3s has started on any server, it refuses every change. Use C(clusterdns.coredns.cluster_dns) then.
      - Run it on all servers of the cluster together. It becomes root by itself.
      - If C(k3s_manifest) follows in the same play, set that role's variables for the play, since this role checks them
        before it writes anything.
      - A C(coredns.yaml.skip) of your own is never overwritten or removed, so it keeps the add-on off after C(absent).
      - The role's other task files are steps of C(clusterdns.coredns.cluster_dns). They check nothing, so do not call
        them.
    examples: |
      - name: Keep k3s from installing its own CoreDNS
        hosts: server
        gather_facts: false
        roles:
          - clusterdns.coredns.k3s_addon
    options:
      k3s_addon_state:
        description: >-
          C(present) writes the files that turn the add-on off. C(absent) removes them, and the manifest of
          C(k3s_manifest) with them.
        type: str
        choices: [present, absent]
        default: present
      cluster_dns_k3s_disable_method:
        description: >-
          C(skip_file) masks the add-on with C(coredns.yaml.skip), and C(config) also disables it in a config drop-in.
          C(auto) is C(skip_file), but C(config) where the drop-in exists or the installer empties the manifests
          directory.
        type: str
        default: auto
      cluster_dns_k3s_data_dir:
        description: >-
          The data directory of k3s, if neither its service, its config files nor C(k3s_server_location) shows it.
        type: path
      cluster_dns_server_hosts:
        description: >-
          The servers of this cluster, as host patterns. By default, the installer's group or the play's hosts.
        type: raw
        default: []
