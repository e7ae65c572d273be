"""A stand-in for the k3s program: its configuration, packaged manifest, deploy controller and NodeHosts writer.

It is written from k3s's and wrangler's behaviour, faults included. Never make it gentler to let a test pass.
"""
