# Python runs this at its start in a sandbox, except in a virtual environment.
import os
import site
import sys

# Python passes over this folder if it is missing at the start, so a script could not import what it has just installed.
if site.USER_SITE and site.USER_SITE not in sys.path:
    try:
        os.makedirs(site.USER_SITE, exist_ok=True)
        site.addsitedir(site.USER_SITE)
    except OSError:
        pass

# The packages that the user has installed with `pip install --user` lie under their own home folder.
_user_home = os.environ.get("NANOBOT_USER_HOME")
if _user_home and site.USER_SITE:
    site.addsitedir(site.USER_SITE.replace(os.path.expanduser("~"), _user_home, 1))

# Only the sandbox's HOME can be written, and pip does not always find that out by itself.
_words = getattr(sys, "orig_argv", [])
_is_pip = any(os.path.basename(word).rstrip("0123456789.") == "pip" for word in _words[:3])
_has_place = any(word.startswith(("-t", "--target", "--prefix", "--root", "--python")) for word in _words)
if _is_pip and "install" in _words and not _has_place:
    os.environ.setdefault("PIP_USER", "1")
