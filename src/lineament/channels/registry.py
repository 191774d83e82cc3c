"""Every channel, by the kind of stage that reads it and by the name that recipes and model files use."""

from lineament.channels import dense, orientation, probes
from lineament.channels.channel import Channel
from lineament.channels.spectra import patch_spectra
from lineament.core.errors import LineamentError, require

_CHANNELS = {
    "ferns": {
        "pixel": Channel(probes.pixels),
        "region": Channel(probes.region_means, prepare=probes.integral),
        "gradient": Channel(probes.pixels, prepare=probes.gradient_magnitudes),
    },
    "filters": {
        "gabor": Channel(patch_spectra, prepare=dense.gabor, depth=dense.GABOR_DEPTH, cells=(1, 2)),
        "hog": Channel(patch_spectra, prepare=dense.hog, depth=orientation.BINS, cells=(2,)),
        "intensity": Channel(patch_spectra, prepare=dense.intensity, cells=(1, 2)),
    },
    "histogram": {
        "orientation": Channel(
            orientation.describe_sites, prepare=orientation.orientation_sums, depth=orientation.DESCRIPTOR
        )
    },
}
_BUILT_IN = frozenset(_CHANNELS["ferns"])


def register_channel(name: str, channel: Channel) -> None:
    """Make a channel available to ferns: in recipes, and in the model files that were trained with it."""
    require(name not in _BUILT_IN, f"The channel {name!r} is built in; register yours under another name.")
    require(isinstance(channel, Channel), f"Register a lineament.Channel as {name!r}, not {channel!r}.")
    _CHANNELS["ferns"][name] = channel


def find_channel(stage: str, name: str) -> Channel:
    known = _CHANNELS[stage]
    if name not in known:
        own = f", or call lineament.register_channel({name!r}, ...) first" * (stage == "ferns")
        raise LineamentError(f"There is no channel {name!r} for {stage}. Use {', '.join(known)}{own}.")
    return known[name]
