---
- name: Write or remove the patch for kubeadm upgrade
  clusterdns.coredns._server_files:
    plan: "{{ __kubeadm_patch_server }}"
  loop: "{{ kubeadm_patch_plan | default([{}]) }}"
  loop_control:
    loop_var: __kubeadm_patch_server
    label: "{{ __kubeadm_patch_server.host | default('') }}"
  run_once: true
  delegate_to: "{{ __kubeadm_patch_server.host | default(inventory_hostname) }}"
  become: true
  register: __kubeadm_patch_result
