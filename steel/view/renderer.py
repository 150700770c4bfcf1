"""The pythreejs side of an explorer: renderer, camera, lights, floor, and the parts that shapes are cloned from.

A widget for every shape would cost a message and a kilobyte each, so js/solids.js copies these few instead.
"""

from typing import Any

import pythreejs as three
from ipywidgets import Widget

from steel.view.assets import text


def build() -> three.Renderer:
    def solid(name: str, geometry: Any) -> three.Mesh:
        material = three.MeshStandardMaterial(roughness=0.55, metalness=0.0)
        return three.Mesh(geometry, material, name=name, castShadow=True, receiveShadow=True)

    plane = three.PlaneBufferGeometry(1, 1)
    translucent = {"transparent": True, "depthWrite": False}
    lines = three.ShaderMaterial(
        vertexShader=text("grid.vert"),
        fragmentShader=text("grid.frag"),
        extensions={"derivatives": True},
        **translucent,
    )
    parts = [
        solid("box", three.BoxBufferGeometry(2, 2, 2)),
        solid("lathe", three.LatheBufferGeometry(points=[(0, 0, 0), (1, 0, 0)])),
        three.Mesh(plane, lines, name="grid"),
        three.Mesh(
            plane,
            three.MeshBasicMaterial(color="#000000", opacity=0.2, **translucent),
            name="shade",
            receiveShadow=True,
        ),
    ]
    sun_target = three.Object3D()
    shadow = three.DirectionalLightShadow(camera=three.OrthographicCamera(), mapSize=(1024, 1024), bias=-0.002)
    camera = three.PerspectiveCamera(fov=24, up=(0, 0, 1))
    children = [
        three.Group(children=parts, visible=False),
        three.HemisphereLight(color="#ffffff", groundColor="#70747e", intensity=0.68, position=(0, 0, 1)),
        three.DirectionalLight(name="sun", intensity=0.62, target=sun_target, shadow=shadow, castShadow=True),
        sun_target,
        camera,
    ]
    renderer = three.Renderer(three.Scene(children=children, background=None), camera, antialias=True, alpha=True)
    renderer.clearOpacity = 0.0
    renderer.shadowMap.enabled, renderer.shadowMap.type = True, "PCFSoftShadowMap"
    return renderer


def close(root: Any) -> None:
    """Close a widget and all that it holds."""
    if isinstance(root, list | tuple):
        for item in root:
            close(item)
    elif isinstance(root, Widget) and root.comm is not None:
        held = [getattr(root, key) for key in root.keys]
        root.close()
        close(held)
