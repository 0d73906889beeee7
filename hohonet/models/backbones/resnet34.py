from hohonet.models.resnet import ResNet


class ResNet34(ResNet):
    title = "ResNet-34"
    depth = 34
