"""Every failure that vo_agn reports."""


class VOAGNError(Exception):
    """Base of all errors that vo_agn raises."""


class InputError(VOAGNError, ValueError):
    """A position, option, table or file that cannot be used as given."""


class ServiceError(VOAGNError):
    """An archive, name resolver or SAMP hub failed or refused."""


class IncompleteResultError(ServiceError):
    """A service gave only part of an answer, and the rest could not be had."""


class PluginWarning(UserWarning):
    """A plugin is broken, and the work goes on without it."""
