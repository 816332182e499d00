from support.servers import aws  # noqa: F401
