"""A private authority, and a certificate of its making for `localhost`."""

import subprocess

from tests.harness.processes import program


def issue(folder):
    """Writes authority.pem, server.pem and server.key there."""
    folder.mkdir()
    new = [program("openssl", "openssl"), "req", "-x509", "-days", "2", "-nodes", "-newkey", "ec"]
    new += ["-pkeyopt", "ec_paramgen_curve:P-256"]
    authority = (
        "-subj /CN=authority -keyout authority.key -out authority.pem -addext keyUsage=keyCertSign"
    )
    server = (
        "-subj /CN=localhost -keyout server.key -out server.pem -CA authority.pem "
        "-CAkey authority.key -addext subjectAltName=DNS:localhost "
        "-addext basicConstraints=CA:false"
    )
    for options in (authority, server):
        subprocess.run([*new, *options.split()], cwd=folder, check=True, capture_output=True)
    return folder
