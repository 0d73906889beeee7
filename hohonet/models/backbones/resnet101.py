from hohonet.models.resnet import ResNet


class ResNet101(ResNet):
    title = "ResNet-101"
    depth = 101
