---
argument_specs:
  main:
    short_description: Put the DNS settings where kubeadm upgrade reads them
    description:
      - One step of the role C(clusterdns.coredns.cluster_dns). It refuses direct use, since only a verified
        change may reach the patch.
    options: {}
