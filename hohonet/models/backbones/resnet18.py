from hohonet.models.resnet import ResNet


class ResNet18(ResNet):
    title = "ResNet-18"
    depth = 18
