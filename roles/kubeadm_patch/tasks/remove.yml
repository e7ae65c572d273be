---
- name: Remove corednsdeploymentzz-clusterdns+strategic.yaml
  ansible.builtin.file:
    path: "{{ kubeadm_patch_server.directory }}/corednsdeploymentzz-clusterdns+strategic.yaml"
    state: absent
  register: kubeadm_patch_result
