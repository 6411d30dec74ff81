from tests.hosts.fixtures import here, hermes_home, installed_once, shop

__all__ = ["here", "hermes_home", "installed_once", "shop"]
