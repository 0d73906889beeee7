"""Metadata as phones write it."""


def gpano(left, top, width, height, full_width, full_height=None, *, elements=False):
    fields = {
        "ProjectionType": "equirectangular",
        "CroppedAreaLeftPixels": left,
        "CroppedAreaTopPixels": top,
        "CroppedAreaImageWidthPixels": width,
        "CroppedAreaImageHeightPixels": height,
        "FullPanoWidthPixels": full_width,
        "FullPanoHeightPixels": full_width // 2 if full_height is None else full_height,
    }
    return packet(elements=elements, **fields)


def packet(*, elements=False, **fields):
    as_attributes = "".join(f' GPano:{key}="{value}"' for key, value in fields.items()) + ">"
    as_elements = ">" + "".join(f"\n<GPano:{key}>{value}</GPano:{key}>" for key, value in fields.items())
    return (
        '<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?><x:xmpmeta xmlns:x="adobe:ns:meta/">'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        '<rdf:Description rdf:about="" xmlns:GPano="http://ns.google.com/photos/1.0/panorama/"'
        f'{as_elements if elements else as_attributes}</rdf:Description></rdf:RDF></x:xmpmeta><?xpacket end="w"?>'
    ).encode()
