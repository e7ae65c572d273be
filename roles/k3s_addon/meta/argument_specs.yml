---
argument_specs:
  main:
    short_description: Turn k3s's built-in CoreDNS off before k3s first starts
    description:
      - Alone, it leaves the cluster without DNS. Add C(clusterdns.coredns.k3s_manifest), or bring your own.
      - Once k3s has started on any server, it refuses every change. Use C(clusterdns.coredns.cluster_dns) then.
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

  directory:
    short_description: Create the manifests directory
    description: &step
      - A step of the role C(clusterdns.coredns.cluster_dns). It checks nothing, and out of order it can delete the
        cluster's DNS. Use C(main) in your own play.
    options: &servers
      k3s_addon_server:
        description: What the plan has for this server.
        type: dict
        required: true
        options:
          directory: &directory {description: The directory of the file., type: path, required: true}

  skip:
    short_description: Write coredns.yaml.skip
    description: *step
    options: *servers

  unskip:
    short_description: Remove coredns.yaml.skip
    description: *step
    options: *servers

  disable:
    short_description: Write the config drop-in that disables the add-on
    description: *step
    options: *servers

  enable:
    short_description: Remove that drop-in
    description: *step
    options: *servers

  open:
    short_description: Let all users read the directory of config drop-ins
    description: *step
    options: *servers

  touch:
    short_description: Make k3s look at coredns.yaml again
    description: *step
    options: *servers

  restart:
    short_description: Restart k3s, and wait for coredns.yaml
    description: *step
    options:
      k3s_addon_server:
        description: What the plan has for this server.
        type: dict
        required: true
        options:
          directory: *directory
          command: {description: The command that restarts k3s., type: list, elements: str, required: true}
          timeout: {description: The seconds to wait for the file., type: int, required: true}
