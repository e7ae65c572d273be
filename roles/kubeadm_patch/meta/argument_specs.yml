---
argument_specs:
  main:
    short_description: Put the DNS settings where kubeadm upgrade reads them
    description:
      - One step of the role C(clusterdns.coredns.cluster_dns). It refuses direct use, since only a verified
        change may reach the patch.
    options: {}

  remove:
    short_description: Remove the patch
    description: &step
      - A step of the role C(clusterdns.coredns.cluster_dns). It checks nothing, so do not call it yourself.
    options:
      kubeadm_patch_server:
        description: What the plan has for this server.
        type: dict
        required: true
        options:
          directory: &directory {description: The patch directory., type: path, required: true}

  write:
    short_description: Write the patch
    description: *step
    options:
      kubeadm_patch_server:
        description: What the plan has for this server.
        type: dict
        required: true
        options:
          directory: *directory
          content: {description: The patch., type: str, required: true}
