<?xml version="1.0" encoding="UTF-8"?>
<!-- Synthetic. CA1501 has left late, and will land at 08:10. -->
<MSG>
  <META>
    <SNDR>AODB</SNDR>
    <SEQN>3</SEQN>
    <DTTM>20260413062500</DTTM>
    <TYPE>FLOP</TYPE>
    <STYP>ESTT</STYP>
  </META>
  <FLOP>
    <FLID>101</FLID>
    <FFID>CA-CA1501-A-13APR260730-D</FFID>
    <ESTT>13APR260810</ESTT>
  </FLOP>
</MSG>
