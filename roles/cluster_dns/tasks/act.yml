---
- name: Make the change
  ansible.builtin.include_tasks: change.yml
  when: __cluster_dns.run.course == "change"

- name: Show the change to the files, in check mode
  ansible.builtin.include_tasks: files.yml
  when: __cluster_dns.run.course == "preview"

- name: Summary
  clusterdns.coredns._report:
    run: "{{ __cluster_dns.run }}"
  run_once: true
