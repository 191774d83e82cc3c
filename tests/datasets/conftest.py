import pytest
from PIL import Image

from lineament.datasets.io import read_dataset

# The same two objects in every format. In a.png the points are (10, 20) and (30.5, 40); in b.png, (50, 60)
# and (70, 8). Both images are 100 x 80. Formats that count from a pixel's corner have 0.5 more.
SAMPLES = {
    "pts": {
        "a.pts": "version: 1\nn_points: 2\n{\n11 21\n31.5 41\n}\n",
        "b.pts": "version: 1\nn_points: 2\n{\n51 61\n71 9\n}\n",
        "boxes.csv": "image,x1,y1,x2,y2,sex\na.png,5,5,44.5,44,f\nb.png,45,5,74,64,m\n",
    },
    "csv": {"x.csv": "image,head_x,head_y,tail_x,tail_y\na.png,10,20,30.5,40\nb.png,50,60,70,8\n"},
    "tps": {"x.tps": "LM=2\n10 59\n30.5 39\nIMAGE=a.png\nID=0\nLM=2\n50 19\n70 71\nIMAGE=b.png\nID=1\n"},
    "lfw": {
        "x.txt": "# image_name face_bbox_x\nA/a.png 5 5 40 40 -1 2 5 15 25.5 35\n"
        "B/b.png 45 5 30 60 2 2 5 55 25 3\n"
    },
    "deeplabcut": {
        "x.csv": "scorer,me,me,me,me\nbodyparts,head,head,tail,tail\ncoords,x,y,x,y\n"
        "labeled-data/clip/a.png,10,20,30.5,40\nlabeled-data/clip/b.png,50,60,70,8\n"
    },
    "dlib": {
        "x.xml": """<?xml version='1.0' encoding='ISO-8859-1'?>
<dataset><images>
<image file='a.png'><box top='5' left='5' width='40' height='40'>
<part name='head' x='10' y='20'/><part name='tail' x='30.5' y='40'/></box></image>
<image file='b.png'><box top='5' left='45' width='30' height='60'>
<part name='tail' x='70' y='8'/><part name='head' x='50' y='60'/></box></image>
</images></dataset>
"""
    },
    "cvat": {
        "x.xml": """<annotations>
<image name="a.png" width="100" height="80"><points label="fish" points="10.5,20.5;31,40.5"/>
<box label="fish" xtl="5" ytl="5" xbr="44" ybr="44"/></image>
<image name="b.png" width="100" height="80"><points label="fish" points="50.5,60.5;70.5,8.5"/></image>
</annotations>
"""
    },
    "coco": {
        "x.json": """{"images": [{"id": 1, "file_name": "a.png", "width": 100, "height": 80},
{"id": 2, "file_name": "b.png"}], "categories": [{"id": 1, "name": "fish", "keypoints": ["head", "tail"]}],
"annotations": [{"image_id": 1, "category_id": 1, "keypoints": [10, 20, 2, 30.5, 40, 2],
"bbox": [5, 5, 40, 40]},
{"id": 9, "image_id": 2, "category_id": 1, "keypoints": [50, 60, 2, 70, 8, 1], "attributes": {"sex": "m"}}]}
"""
    },
    "labelme": {
        "a.json": """{"imagePath": "a.png", "imageWidth": 100, "imageHeight": 80, "shapes": [
{"label": "head", "shape_type": "point", "points": [[10.5, 20.5]], "group_id": null},
{"label": "fish", "shape_type": "rectangle", "points": [[44, 44], [5, 5]], "group_id": null},
{"label": "tail", "shape_type": "point", "points": [[31, 40.5]], "group_id": null}]}
""",
        "b.json": """{"imagePath": "..\\\\photos\\\\b.png", "shapes": [
{"label": "tail", "shape_type": "point", "points": [[70.5, 8.5]], "group_id": 0},
{"label": "head", "shape_type": "point", "points": [[50.5, 60.5]], "group_id": 0}]}
""",
    },
    "label-studio": {
        "x.json": """[{"id": 1, "data": {"img": "/data/upload/3/8a1b2c3d-a.png"}, "annotations": [{"result": [
{"id": "r", "type": "rectanglelabels", "original_width": 100, "original_height": 80,
"value": {"x": 5, "y": 5, "width": 40, "height": 50, "rotation": 0, "rectanglelabels": ["fish"]}},
{"id": "p", "parentID": "r", "type": "keypointlabels",
"value": {"x": 10.5, "y": 25.625, "keypointlabels": ["head"]}},
{"id": "q", "parentID": "r", "type": "keypointlabels", "to_name": "img",
"value": {"x": 31, "y": 50.625, "keypointlabels": ["tail"]}}]}]},
{"data": {"img": "b.png"}, "annotations": [{"was_cancelled": false, "result": [
{"type": "keypointlabels", "value": {"x": 70.5, "y": 10.625, "keypointlabels": ["tail"]}},
{"type": "keypointlabels", "value": {"x": 50.5, "y": 75.625, "keypointlabels": ["head"]}}]}]}]
"""
    },
    "imagej": {
        "Results.csv": " ,Label,Area,Mean,X,Y\n1,a.png,0,9,10,20\n2,a.png,0,9,30.500,40\n"
        "3,b.png:0060-0050,0,9,50,60\n4,b.png:0008-0070,0,9,70,8\n"
    },
    "yolo": {
        "data.yaml": "path: .\ntrain: .\nkpt_shape: [2, 3]\nflip_idx: [1, 0]\nnames:\n  0: fish\n",
        "a.txt": "0 0.25 0.3125 0.4 0.5 0.105 0.25625 2 0.31 0.50625 2\n",
        "b.txt": "0 0.6 0.4375 0.3 0.75 0.505 0.75625 2 0.705 0.10625 1\n",
    },
}


@pytest.fixture(scope="session")
def samples():
    return SAMPLES


@pytest.fixture(params=SAMPLES)
def sample(request):
    return SAMPLES[request.param]


@pytest.fixture(scope="session")
def fill():
    """Put files in a folder. An image's content is its size; a.png and b.png are always there."""

    def fill(folder, files=()):
        for name, content in {"a.png": (100, 80), "b.png": (100, 80), **dict(files)}.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, tuple):
                Image.new("L", content).save(folder / name)
            else:
                (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return folder

    return fill


@pytest.fixture
def read(tmp_path, fill):
    """Read the folder of these files, or the one that is named."""
    return lambda files, name="", **options: read_dataset(fill(tmp_path, files) / name, **options)
