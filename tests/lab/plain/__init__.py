"""The flavours that run Kubernetes as it is released: kubeadm, kubespray and kOps. One lab can change among them."""
