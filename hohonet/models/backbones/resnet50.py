from hohonet.models.resnet import ResNet


class ResNet50(ResNet):
    title = "ResNet-50"
    depth = 50
