---
# A change goes live through the API, and reaches the disks only once real queries have borne it out.
- name: Probe
  ansible.builtin.import_tasks: probe.yml

- name: Try out
  ansible.builtin.import_tasks: step.yml
  vars:
    __cluster_dns_step: try_out
    __cluster_dns_title: Try the change on a canary pod

- name: Keep k3s from undoing the change
  ansible.builtin.import_tasks: addon_files.yml

- name: Apply
  ansible.builtin.import_tasks: step.yml
  vars:
    __cluster_dns_step: apply
    __cluster_dns_title: Apply the change and wait for the rollout

- name: Verify
  ansible.builtin.import_tasks: probe.yml

- name: Conclude
  ansible.builtin.import_tasks: step.yml
  vars:
    __cluster_dns_step: conclude
    __cluster_dns_title: Keep the change, or undo it

- name: Persist
  ansible.builtin.import_tasks: files.yml

- name: Finish
  ansible.builtin.import_tasks: step.yml
  vars:
    __cluster_dns_step: finish
    __cluster_dns_title: Wait until the change has settled

- name: Sum up
  ansible.builtin.import_tasks: summary.yml
