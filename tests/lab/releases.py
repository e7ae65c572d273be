"""Which CoreDNS tag the present release of a distribution bundles."""

from lab.cluster import Cluster
from lab.errors import LabError


class Releases:
    def __init__(self, cluster: Cluster, tags: list[str], first: str) -> None:
        self._record = cluster.directory / "coredns-tag"
        self._tags = tags
        self._first = first

    @property
    def tag(self) -> str:
        return self._record.read_text() if self._record.exists() else self._first

    def choose(self, tag: str | None) -> str:
        """This tag if the nodes have it, or else the next one."""
        if tag is None:
            if self.tag == self._tags[-1]:
                raise LabError(
                    f"no release is newer than the one with CoreDNS {self.tag}; reset the lab, or name a tag"
                )
            return self._tags[self._tags.index(self.tag) + 1]
        if tag not in self._tags:
            raise LabError(f"the nodes have no CoreDNS {tag}; they have {', '.join(self._tags)}")
        return tag

    def move_to(self, tag: str) -> None:
        self._record.write_text(tag)

    def forget(self) -> None:
        self._record.unlink(missing_ok=True)
