"""The header of a LAS output. A cloud from LAS keeps its own; any other gets the plainest that holds it."""

import copy
import unicodedata
from typing import Any

from pointcore.io.cloud import PointCloud
from pointcore.io.decoding import decode
from pointcore.io.las.input_header import EVLR_HEAD
from pointcore.io.lost import Lost
from pointcore.io.names import COLOUR, find, find_all

WEEK = 7 * 24 * 3600
WAVEFORMS, WAVEFORM_FLAGS = ("LASF_Spec", 65535), 0b110
WAVEFORM_POINTERS = ("wavepacket_index", "wavepacket_offset", "wavepacket_size")


def new_header(cloud: PointCloud) -> Any:
    import laspy

    numbers = cloud.numbers()
    point_format = 8 if find(numbers, "nir") else 7 if find_all(numbers, COLOUR) else 6
    header = laspy.LasHeader(version="1.4", point_format=point_format)
    header.global_encoding.wkt = True
    name = find(numbers, "gps_time")
    if name and ((numbers[name] < 0) | (numbers[name] > WEEK)).any():
        header.global_encoding.gps_time_type = laspy.header.GpsTimeType.STANDARD
    return header


def widened(header: Any) -> Any:
    """Returns a header of point formats 0 to 5 in its counterpart from 6 on, which holds classes to 255."""
    import laspy

    header = copy.deepcopy(header)
    point_format = laspy.PointFormat({0: 6, 1: 6, 2: 7, 3: 7, 4: 9, 5: 10}[header.point_format.id])
    point_format.dimensions.extend(header.point_format.extra_dimensions)
    header.set_version_and_point_format(laspy.header.Version(1, 4), point_format)
    return header


def kept_header(cloud: PointCloud) -> tuple[Any, Lost]:
    import laspy

    header = copy.deepcopy(cloud.las_header)
    for listing in (header.vlrs, header.evlrs or []):  # COPC's records index the file they were made for.
        listing[:] = [record for record in listing if record.user_id != "copc"]
    notes = []
    formats = laspy.point.dims.VERSION_TO_POINT_FMT
    if header.point_format.id not in formats.get(str(header.version), ()):
        version = next(version for version, held in formats.items() if header.point_format.id in held)
        notes.append(f"LAS {header.version} is written as {version}.")
        header.version = laspy.header.Version.from_str(version)
    if header.point_format.has_waveform_packet:
        notes.append(f"PDAL cannot open the input's point format, {header.point_format.id}, which is kept.")
    header.start_of_waveform_data_packet_record = 0
    # LAS 1.3's waveforms are not read, and those in a .wdp file stay beside the input.
    is_lost = header.global_encoding.value & WAVEFORM_FLAGS and waveform_offset(header) is None
    if is_lost:
        header.global_encoding.value &= ~WAVEFORM_FLAGS
    if is_lost and header.point_format.has_waveform_packet:
        return header, Lost(["the waveforms", *WAVEFORM_POINTERS], notes)
    return header, Lost(notes=notes)


def waveform_offset(header: Any) -> int | None:
    """Returns how far the record of waveforms is from the first extended record, if there is one."""
    offset = 0
    for record in header.evlrs or []:
        if (record.user_id, record.record_id) == WAVEFORMS:
            return offset
        offset += EVLR_HEAD.size + len(record.record_data_bytes())
    return None


def spell_in_ascii(header: Any) -> list[str]:
    """Takes the accents off the header's texts, and returns a note for each."""
    import laspy

    notes = []

    def plain(text: str | bytes) -> str:
        text = decode(text) if isinstance(text, bytes) else text
        letters = (each for each in unicodedata.normalize("NFKD", text) if not unicodedata.combining(each))
        spelled = "".join(letters).encode("ascii", "replace").decode()
        if spelled != text:
            notes.append(f"{text!r} in the header is written as {spelled!r}.")
        return spelled

    header.system_identifier = plain(header.system_identifier)
    header.generating_software = plain(header.generating_software)
    for listing in (header.vlrs, header.evlrs or []):
        for number, record in enumerate(listing):
            user, description = plain(record.user_id), plain(record.description)
            if (user, description) != (record.user_id, record.description):
                listing[number] = laspy.VLR(user, record.record_id, description, record.record_data_bytes())
    return notes
