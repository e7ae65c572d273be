"""Certificate authorities, certificates and kubeconfigs."""

import base64
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

import yaml
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID


@dataclass(frozen=True)
class Credential:
    certificate: str
    key: str

    @property
    def pem(self) -> str:
        """Both parts in one file, which serves wherever either is asked for."""
        return self.certificate + self.key


class Authority:
    def __init__(self, path: Path) -> None:
        pem = path.read_bytes()
        key = serialization.load_pem_private_key(pem, password=None)
        assert isinstance(key, ec.EllipticCurvePrivateKey)
        self._key = key
        self._certificate = x509.load_pem_x509_certificate(pem)
        self.certificate = self._certificate.public_bytes(serialization.Encoding.PEM).decode()

    @classmethod
    def create(cls, path: Path, name: str) -> "Authority":
        key, subject = _new_key(), _subject(name)
        usage = x509.KeyUsage(
            digital_signature=True,
            key_cert_sign=True,
            crl_sign=False,
            content_commitment=False,
            key_encipherment=False,
            data_encipherment=False,
            key_agreement=False,
            encipher_only=False,
            decipher_only=False,
        )
        draft = _draft(subject, subject, key).add_extension(x509.BasicConstraints(True, None), critical=True)
        path.write_text(_credential(draft.add_extension(usage, critical=True).sign(key, hashes.SHA256()), key).pem)
        return cls(path)

    def issue(self, name: str, group: str = "", hosts: Iterable[str] = ()) -> Credential:
        """A server certificate if hosts are given, else a client certificate for this user and group."""
        key = _new_key()
        names = [_general_name(host) for host in hosts]
        purpose = ExtendedKeyUsageOID.SERVER_AUTH if names else ExtendedKeyUsageOID.CLIENT_AUTH
        draft = (
            _draft(_subject(name, group), self._certificate.subject, key)
            .add_extension(x509.ExtendedKeyUsage([purpose]), critical=False)
            .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()), critical=False)
        )
        if names:
            draft = draft.add_extension(x509.SubjectAlternativeName(names), critical=False)
        return _credential(draft.sign(self._key, hashes.SHA256()), key)

    def kubeconfig(self, url: str, user: str, group: str = "") -> str:
        credential = self.issue(user, group)
        cluster = {"server": url, "certificate-authority-data": _base64(self.certificate)}
        login = {"client-certificate-data": _base64(credential.certificate), "client-key-data": _base64(credential.key)}
        return yaml.safe_dump(
            {
                "apiVersion": "v1",
                "kind": "Config",
                "clusters": [{"name": "default", "cluster": cluster}],
                "users": [{"name": "default", "user": login}],
                "contexts": [{"name": "default", "context": {"cluster": "default", "user": "default"}}],
                "current-context": "default",
                "preferences": {},
            }
        )


def _new_key() -> ec.EllipticCurvePrivateKey:
    return ec.generate_private_key(ec.SECP256R1())


def _subject(name: str, group: str = "") -> x509.Name:
    parts = {NameOID.ORGANIZATION_NAME: group, NameOID.COMMON_NAME: name}
    return x509.Name([x509.NameAttribute(oid, value) for oid, value in parts.items() if value])


def _general_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ip_address(host))
    except ValueError:
        return x509.DNSName(host)


def _draft(subject: x509.Name, issuer: x509.Name, key: ec.EllipticCurvePrivateKey) -> x509.CertificateBuilder:
    now = datetime.now(UTC)
    return x509.CertificateBuilder(
        issuer, subject, key.public_key(), x509.random_serial_number(), now - timedelta(1), now + timedelta(365)
    ).add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)


def _credential(certificate: x509.Certificate, key: ec.EllipticCurvePrivateKey) -> Credential:
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption())
    return Credential(certificate.public_bytes(pem).decode(), private.decode())


def _base64(text: str) -> str:
    return base64.b64encode(text.encode()).decode()
