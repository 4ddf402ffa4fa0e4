"""A real Kubernetes API server on loopback. It has no nodes or controllers, so it validates and runs nothing."""

import subprocess
import time
from contextlib import ExitStack, contextmanager
from secrets import token_hex

from tests.deploy.support import program, run
from tests.support.broker import free_port, wait_for_port


@contextmanager
def running_api_server(folder):
    """Yields a function that runs kubectl on it."""
    port, store, peers, token = free_port(), f"http://127.0.0.1:{free_port()}", free_port(), token_hex(16)
    key, tokens, log = folder / "accounts.key", folder / "tokens.csv", folder / "servers.log"
    run("openssl", "genrsa", "-out", key, "2048")
    tokens.write_text(f"{token},test,test,system:masters\n")
    etcd = [program("etcd"), f"--data-dir={folder}/etcd", "--unsafe-no-fsync", f"--listen-client-urls={store}"]
    etcd += [f"--advertise-client-urls={store}", f"--listen-peer-urls=http://127.0.0.1:{peers}"]
    server = [program("kube-apiserver"), f"--etcd-servers={store}", f"--cert-dir={folder}", f"--secure-port={port}"]
    server += ["--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none"]
    server += [f"--service-account-key-file={key}", f"--service-account-signing-key-file={key}"]
    server += ["--service-account-issuer=test", f"--token-auth-file={tokens}", "--authorization-mode=RBAC"]
    client = [program("kubectl"), f"--server=https://127.0.0.1:{port}", f"--token={token}", "--kubeconfig=/dev/null"]
    client += [f"--certificate-authority={folder}/apiserver.crt", f"--cache-dir={folder}/cache"]

    def kubectl(*arguments, **options):
        return subprocess.run([*client, *arguments], capture_output=True, text=True, timeout=120, **options)

    with ExitStack() as stack:
        output = stack.enter_context(log.open("w"))
        for command in (etcd, server):
            process = stack.enter_context(subprocess.Popen(command, stdout=output, stderr=output))
            stack.callback(process.kill)
        wait_for_port(port, process, log)
        deadline = time.monotonic() + 90
        while kubectl("get", "--raw=/readyz").returncode:
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()[-3000:]
            time.sleep(0.5)
        yield kubectl
