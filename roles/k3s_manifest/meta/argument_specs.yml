---
argument_specs:
  main:
    short_description: Give a k3s server a redundant CoreDNS before k3s first starts
    description:
      - It writes the manifest that C(render.yml) would, and turns the built-in add-on off as C(k3s_addon) does.
      - It reads every variable of C(clusterdns.coredns.cluster_dns) that shapes the manifest, and not only those below.
      - Once k3s has started on any server, it refuses every change. Use C(clusterdns.coredns.cluster_dns) then.
        While the files are as the variables ask, it passes and changes nothing.
      - Run it on all servers of the cluster together, with the same variables. It becomes root by itself.
      - Do not use it for a server that is to join a running cluster, whose settings its manifest would undo. The role
        refuses that only if the inventory or k3s's C(server) setting shows the cluster.
      - The role's other task files are steps of C(clusterdns.coredns.cluster_dns). They check nothing, so do not call
        them.
    examples: |
      - name: Prepare cluster DNS only the first time
        hosts: server
        gather_facts: false
        vars:
          cluster_dns_image: rancher/mirrored-coredns-coredns:1.12.3
        tasks:
          - name: Look for k3s
            ansible.builtin.stat:
              path: /etc/rancher/k3s/k3s.yaml
            register: kubeconfig

          - name: Prepare the server
            ansible.builtin.import_role:
              name: clusterdns.coredns.k3s_manifest
            when: not kubeconfig.stat.exists
    options:
      k3s_manifest_state:
        description: C(present) writes C(coredns-ha.yaml). C(absent) removes it, and leaves the add-on off.
        type: str
        choices: [present, absent]
        default: present
      cluster_dns_image:
        description: The CoreDNS image, best the one that your k3s release bundles. C(present) requires it.
        type: str
      cluster_dns_render_addresses:
        description: The addresses of the DNS Service. They must be those of k3s's C(--cluster-dns).
        type: raw
        default: [10.43.0.10]
      cluster_dns_render_domain:
        description: The cluster domain. It must be that of k3s's C(--cluster-domain).
        type: str
        default: cluster.local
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
