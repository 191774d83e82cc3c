"""A second opinion on the 68 points: a ResNet-18 that knows ImageNet, and then learns 300-W.

It is a hundred times too slow to bundle, but it errs on other faces than a cascade does.
"""

from pathlib import Path

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from lineament.channels.resampling import crop
from lineament.core.files import replacing
from lineament.core.layouts import Layout
from lineament.core.types import Array, Pixels
from lineament.shapes import geometry
from lineament.training.data.mean_shape import MeanShape
from lineament.training.data.samples import Samples, SampleSettings
from lineament.training.data.sources import Sources

_SIDE, _FACE, _STRIDE = 160, 122, 8  # pixels of a crop, of the face in it, and of a cell of the maps
_WIDTHS, _MAPS = (64, 64, 128, 256, 512), 128
_BATCHES, _STEPS_A_BATCH, _RATE, _SAVED_EVERY = 3200, 2, 8e-4, 200


def _convolution(inputs: int, outputs: int, side: int, stride: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, side, stride, side // 2, bias=False)


def _normalised(inputs: int, outputs: int, side: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(_convolution(inputs, outputs, side, stride), nn.BatchNorm2d(outputs))


class _Block(nn.Module):
    """Its parts have the names that the published weights use."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.conv1, self.bn1 = _normalised(inputs, outputs, 3, outputs // inputs)
        self.conv2, self.bn2 = _normalised(outputs, outputs, 3)
        self.downsample = _normalised(inputs, outputs, 1, 2) if outputs > inputs else nn.Identity()

    def forward(self, maps: Tensor) -> Tensor:
        return (self.bn2(self.conv2(self.bn1(self.conv1(maps)).relu())) + self.downsample(maps)).relu()


class _Network(nn.Module):
    """Each cell of a map votes for where each point is."""

    def __init__(self, points: int) -> None:
        super().__init__()
        self.conv1, self.bn1 = _normalised(1, _WIDTHS[0], 7, 2)
        for k, width in enumerate(_WIDTHS[1:], 1):
            self.add_module(f"layer{k}", nn.Sequential(_Block(_WIDTHS[k - 1], width), _Block(width, width)))
        self.lateral = nn.ModuleList(_normalised(width, _MAPS, 1) for width in _WIDTHS[2:])
        self.head = nn.Sequential(_Block(_MAPS, _MAPS), nn.Conv2d(_MAPS, 3 * points, 1))
        self.lean = nn.Parameter(torch.zeros(points, 2))  # what a mirror does to the labels; see label_lean
        cells = torch.arange(0.0, _SIDE, _STRIDE)
        self.cells = torch.stack(torch.meshgrid(cells, cells, indexing="xy")).flatten(1)

    def forward(self, crops: Array, mirrored: Array) -> tuple[Tensor, Tensor]:
        """The votes' log weights, (n, points, 1, cells), and the votes, (n, points, 2, cells)."""
        maps = torch.from_numpy(crops)[:, None]
        maps = (maps - maps.mean((2, 3), True)) / (maps.std((2, 3), keepdim=True) + 8)
        with torch.autocast("cpu"):
            maps = self.layer1(functional.max_pool2d(self.bn1(self.conv1(maps)), 3, 2, 1).relu())
            levels = [maps := layer(maps) for layer in (self.layer2, self.layer3, self.layer4)]
            maps = self.lateral[2](levels[2])
            for k in (1, 0):
                maps = self.lateral[k](levels[k]) + functional.interpolate(maps, scale_factor=2.0)
            maps = self.head[0](maps.relu())
        outputs = self.head[1](maps.float()).reshape(len(crops), len(self.lean), 3, -1).contiguous()
        lean = torch.from_numpy(mirrored)[:, None, None] * self.lean
        return outputs[:, :, :1].log_softmax(-1), self.cells + _STRIDE * outputs[:, :, 1:] + lean[..., None]


class Resnet:
    """Trained on the sources when it is made, unless `file` holds it already."""

    def __init__(self, sources: Sources, layout: Layout, file: Path) -> None:
        torch.manual_seed(0)
        self._mean, self._mirror = sources.mean, list(layout.mirror or ())
        self._network = _Network(len(layout)).to(memory_format=torch.channels_last)
        self._train(Samples(sources, layout, SampleSettings(views=1)), file)
        self._network.eval()

    def refined(self, pictures: Pixels, points: Array) -> Array:
        """Its own points on faces whose `points` are roughly known: the mean of two mirrored looks."""
        frames = _crop_frames(self._mean, points).repeat(2, 0)
        mirrored = np.arange(len(frames)) % 2 == 1
        frames[mirrored] = geometry.compose(frames[mirrored], np.array([[-1, 0, _SIDE - 1], [0, 1, 0]]))
        crops = crop(pictures, np.arange(len(points)).repeat(2), frames, _SIDE, _SIDE, None)
        with torch.no_grad():
            weights, votes = self._network(crops, mirrored)
        found = geometry.apply(frames, (weights.exp() * votes).sum(-1).numpy())
        return (found[::2] + found[1::2, self._mirror]) / 2

    def _train(self, samples: Samples, file: Path) -> None:
        network = self._network
        solver = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
        if file.exists():
            done, weights, moments = torch.load(file)
            solver.load_state_dict(moments)
        else:
            done, weights = 0, load_file(hf_hub_download("timm/resnet18.tv_in1k", "model.safetensors"))
            weights["conv1.weight"] = weights["conv1.weight"].sum(1, keepdim=True)
        network.load_state_dict(weights, strict=False)
        for index in range(done, _BATCHES):
            rng = np.random.default_rng(index)
            batch = samples.draw(index, rng)
            count, images = len(batch.truth), batch.estimate.images
            factor = np.exp(rng.normal(0, 0.05, count) + 1j * rng.normal(0, 0.08, count))
            stray = geometry.similarity(factor, geometry.as_complex(rng.normal(0, 0.025, (count, 2))))
            frames = _crop_frames(self._mean, batch.truth, stray)
            crops = crop(images, batch.estimate.owners, frames, _SIDE, _SIDE, None)
            truth = torch.tensor(geometry.apply(geometry.invert(frames), batch.truth), dtype=torch.float32)
            solver.param_groups[0]["lr"] = _RATE * min((index + 1) / 60, 1, 1.3 * (1 - index / _BATCHES))
            for rows in np.split(np.arange(count), _STEPS_A_BATCH):
                loss = _loss(*network(crops[rows], batch.mirrored[rows]), truth[rows], network.cells)
                solver.zero_grad()
                loss.backward()
                solver.step()
            if (index + 1) % _SAVED_EVERY == 0:
                print(f"ResNet: batch {index + 1} of {_BATCHES}, loss {loss.item():.2f}", flush=True)
                with replacing(file, overwrite=True) as scratch:
                    torch.save((index + 1, network.state_dict(), solver.state_dict()), scratch)


def _crop_frames(mean: MeanShape, points: Array, stray: Array | None = None) -> Array:
    """From crops in which the faces stand upright to their pictures."""
    frames = geometry.fit_similarity(mean.points, points)
    frames = frames if stray is None else geometry.compose(frames, stray)
    step, middle = mean.size / _FACE, (mean.points.min(0) + mean.points.max(0)) / 2
    in_box = geometry.similarity(step, complex(*middle) - step * (_SIDE - 1) / 2 * (1 + 1j))
    return geometry.compose(frames, in_box).astype(np.float32)


def _loss(weights: Tensor, votes: Tensor, truth: Tensor, cells: Tensor) -> Tensor:
    """The distance of the vote's outcome; and, which teaches sooner, that near cells win and vote well."""
    near = (-((cells - truth[..., None]) ** 2).sum(2, keepdim=True) / (2 * 5**2)).softmax(-1)
    outcome = ((weights.exp() * votes).sum(-1) - truth).norm(dim=-1).mean()
    each = (near * (votes - truth[..., None]).abs()).sum(-1).mean()
    return outcome + 0.5 * each - 0.5 * (near * weights).sum(-1).mean()
