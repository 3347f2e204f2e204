"""How each material looks, for things that come in several."""

from instructmove_ros.objects.model import Draw
from instructmove_ros.objects.paint import Look, metal, noise, rgb, wood


def finish(d: Draw) -> Look:
    if d.material == "wood":
        return wood(d.seed)
    if d.material == "metal":
        return metal(d.seed, d.color)
    if d.material == "stone":
        dark, pale = noise(d.seed, 36, 36, 0.62, 0.75), noise(d.seed + 1, 30, 30, 0.68, 0.8)
        look = Look(d.color, 0.1).coat(rgb(d.color, 0.35), dark, opacity=0.8)
        return look.coat(rgb(d.color, 1.6), pale, opacity=0.8)
    return Look(d.tint(d.color), 0.9 if d.material == "ceramic" else 0.6)
