"""The gRPC options that both ends of a connection must agree on."""

LONGEST_MESSAGE = 64_000_000
PING_MILLISECONDS = 5_000


def connection_options(timeout: float) -> list[tuple[str, int]]:
    """Keepalive pings expose a connection that the other end has lost, as after a reboot.

    A ping may go unanswered for `timeout` seconds, so that a link that is cut and restored keeps
    its connection. gRPC would otherwise give up on it after 20 seconds.
    """
    patience = max(PING_MILLISECONDS, round(1_000 * timeout))
    return [
        ("grpc.max_send_message_length", LONGEST_MESSAGE),
        ("grpc.max_receive_message_length", LONGEST_MESSAGE),
        ("grpc.keepalive_time_ms", PING_MILLISECONDS),
        ("grpc.keepalive_timeout_ms", patience),
        ("grpc.http2.ping_timeout_ms", patience),
        # By default a client soon stops pinging an idle stream, or else the server hangs up.
        ("grpc.http2.max_pings_without_data", 0),
        ("grpc.http2.min_ping_interval_without_data_ms", PING_MILLISECONDS // 2),
    ]
